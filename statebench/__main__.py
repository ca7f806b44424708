from statebench.cli import main

raise SystemExit(main())
