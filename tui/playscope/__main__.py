import sys

from playscope.cli import main

sys.exit(main())
