from .boosters import import_lightgbm as import_lightgbm
from .features import Features as Features
from .features import facts_of as facts_of
from .features import make_features as make_features
from .learners import FOLDS as FOLDS
from .learners import Learners as Learners
from .learners import PriceBooster as PriceBooster
from .learners import folds_of as folds_of
