/* A link keeps a section of constants whole, so those that only some builds need get their own. The
   gaps keep an address just outside one section from lying in the next. */
SECTIONS {
  . += 256;
  .rodata.jni : { */jni-*.o(.rodata .rodata.*) }
  . += 256;
  .rodata.litert : { */api-compiled_model.o(.rodata .rodata.*) }
  . += 256;
  .rodata.opaque : { */api-opaque_*.o(.rodata .rodata.*) */api-common.o(.rodata .rodata.*) }
  . += 256;
} INSERT AFTER .rodata;
