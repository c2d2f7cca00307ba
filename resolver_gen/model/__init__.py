"""Turns `.tflite` files, and the containers that they come in, into plain records."""
