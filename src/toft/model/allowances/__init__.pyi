from .remarks import wordless_values as wordless_values
from .rules import OF_A_HOME as OF_A_HOME
from .rules import OF_A_SITE as OF_A_SITE
