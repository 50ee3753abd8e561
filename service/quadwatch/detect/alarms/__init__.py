"""What devices report of themselves: dangers, tampering and faults. It needs no history."""
