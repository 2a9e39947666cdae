# Makes every symbol that `object` defines local, but for the C functions.

# objcopy does not localise GCC's "unique" symbols, the static data of inline code, unless they are
# made weak first.
execute_process(COMMAND ${nm} --defined-only ${object} OUTPUT_VARIABLE symbols
  COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL " u [^\n]+\n" unique "${symbols}")
string(REGEX REPLACE ";? u " "" unique "${unique}")
file(WRITE ${object}.unique "${unique}\n")
execute_process(COMMAND ${objcopy} --weaken-symbols=${object}.unique ${object}
  COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${objcopy} --wildcard --keep-global-symbol=foveal_* ${object}
  COMMAND_ERROR_IS_FATAL ANY)
