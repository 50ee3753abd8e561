"""Made-up sites, with attacks and harmless mishaps planted in them."""
