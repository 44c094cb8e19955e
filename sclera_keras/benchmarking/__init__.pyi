from .evaluation.benchmarks.bench import Options as Options
from .evaluation.benchmarks.systems import System as System
from .reports.benchmark import Report as Report
from .run import benchmark as benchmark
