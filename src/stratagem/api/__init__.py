"""The functions that users call. The package `stratagem` exports them, and imports each when first used."""
