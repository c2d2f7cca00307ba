"""The process in which a runtime runs models. It needs only numpy.

This folder is copied to wherever the target's Python can see it. So its modules import each other
relatively, and nothing else of resolver_gen.
"""
