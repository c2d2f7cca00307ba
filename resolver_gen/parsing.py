"""One thread at a time in Python's parser.

Before 3.11.8, a parse that the garbage collector interrupts raises SystemError if another thread
parses meanwhile (python/cpython#106905). numpy parses the header of each array that it reads.
"""

import threading

PARSER = threading.RLock()
