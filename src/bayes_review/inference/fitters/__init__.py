"""From a log density to checked draws."""

from bayes_review.compile_folder import provide_compile_folder

provide_compile_folder()  # every model imports its fitters before it imports PyMC
