"""Turns `.tflite` files, and the containers that people hold them in, into plain records."""
