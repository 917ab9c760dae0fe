import sys

from thenwhat.cli import main

sys.exit(main())
