"""Links one of our archives as a static linker would. It shares no code with their writer."""
