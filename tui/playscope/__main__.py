import sys

from playscope.cli.main import main

sys.exit(main())
