// run PROGRAM ARGUMENTS...: starts a Mach-O program.
int darwin_run_program(int count, char** arguments);

int main(int count, char** arguments) { return darwin_run_program(count - 1, arguments + 1); }
