from .options import Options as Options
from .reports.report import Report as Report
from .run import benchmark as benchmark
from .systems.system import System as System
