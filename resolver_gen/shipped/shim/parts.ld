/* A link keeps a section of constants whole, so those that only Java needs get their own. The
   gaps keep an address just outside one section from lying in the next. */
SECTIONS {
  . += 256;
  .rodata.jni : { */jni-*.o(.rodata .rodata.*) }
  . += 256;
} INSERT AFTER .rodata;
