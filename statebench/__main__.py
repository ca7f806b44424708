from statebench.commands.cli import main

raise SystemExit(main())
