from .contrasts import ContrastDesign as ContrastDesign
from .contrasts import ContrastIntervals as ContrastIntervals
from .contrasts import Contrasts as Contrasts
from .design import Design as Design
from .design import Term as Term
from .estimation import fit_level as fit_level
from .estimation import level_without as level_without
from .fitted import Level as Level
