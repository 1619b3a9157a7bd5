# Writes the text of the file FROM to the file TO as a C++ string literal.
file(READ "${FROM}" text)
file(WRITE "${TO}" "R\"embedded(${text})embedded\"\n")
