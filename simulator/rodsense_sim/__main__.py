import sys

from rodsense_sim.cli import main

sys.exit(main())
