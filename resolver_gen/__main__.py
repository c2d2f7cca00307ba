from resolver_gen.cli import main

main()
