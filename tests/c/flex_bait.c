// Stands in for a Flex delegate that the process has loaded. LiteRT looks it up by this name.
#include <stdlib.h>

void TF_AcquireFlexDelegate(void) { abort(); }
