"""How scores change with experience: the estimates behind the verdict."""
