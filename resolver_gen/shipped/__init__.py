"""Code that runs on the user's device. Each file stands alone, and is shipped as it is."""
