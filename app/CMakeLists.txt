# Filled in with the first command.
