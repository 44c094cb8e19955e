from . import errors as errors
from . import models as models
from .benchmarking.run import benchmark as benchmark
from .errors import InputError as InputError
from .errors import ServerError as ServerError
from .errors import UnusablePhotograph as UnusablePhotograph
from .eye import Eye as Eye
from .pipeline import Pipeline as Pipeline
from .pipeline.keras_methods import KerasMethod as KerasMethod
from .pipeline.networks import get_network as get_network
from .pipeline.networks import put_network as put_network
from .recogniser import Recogniser as Recogniser
from .recogniser.gallery import Gallery as Gallery
from .serving.client import ServedPipeline as ServedPipeline
from .training.keras_data import dataset as dataset

__version__: str
