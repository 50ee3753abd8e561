"""What brokers say on $SYS, as rows."""
