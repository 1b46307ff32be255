"""The web page at `/`. It is static, and calls the same routes as any other client."""
