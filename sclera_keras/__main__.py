from sclera_keras.cli import main

main(prog_name="sclera-keras")
