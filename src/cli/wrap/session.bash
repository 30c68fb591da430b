# Prepares one command of `tagout wrap`. The state file ($2) defines the session's variables and functions. On
# exit it is overwritten with the new state, as NUL-terminated fields.
__tagout_file=$2 __tagout_command=$3 __tagout_status=$4
umask ${5:+"$5"} >/dev/null
set --
__tagout_inherited=$(compgen -e) __tagout_initial=$(compgen -v)

__tagout_contains_line() { [[ $'\n'$1$'\n' == *$'\n'"$2"$'\n'* ]]; }

__tagout_is_internal_variable() {
  [[ $1 == __tagout_* || $1 == BASH* || $1 == FUNCNAME || $1 == PIPESTATUS ]] ||
    { __tagout_contains_line "$__tagout_initial" "$1" && ! __tagout_contains_line "$__tagout_inherited" "$1"; }
}

# A dense array is written without its indices, since the analysis does not evaluate explicit indices.
__tagout_print_definition() {
  __tagout_text="$1[@]"
  __tagout_copy=("${!__tagout_text}") __tagout_text=$(declare -p __tagout_copy)
  if [[ ${#__tagout_copy[@]} != 0 && $(declare -p "$1") == "${__tagout_text/__tagout_copy/$1}" ]]; then
    printf '%s=(%s)\n' "$1" "$(printf '%q ' "${__tagout_copy[@]}")"
  else
    declare -p "$1"
  fi
}

__tagout_save() {
  set +aeuxvC
  IFS=$'\n' __tagout_exported=$(compgen -e)
  {
    printf '%s\0' "$__tagout_exit" "$(pwd)" "$(umask)"
    for __tagout_name in $(compgen -v); do
      __tagout_contains_line "$__tagout_exported" "$__tagout_name" || __tagout_is_internal_variable "$__tagout_name" ||
        __tagout_print_definition "$__tagout_name"
    done
    for __tagout_name in $(compgen -A function); do
      [[ $__tagout_name == __tagout_* || $__tagout_name == exit ]] || declare -f "$__tagout_name"
    done
    printf '\0'
    for __tagout_name in $__tagout_exported; do
      [[ $__tagout_name == SHLVL || $__tagout_name == __tagout_* ]] || printf '%s\0' "$__tagout_name" "${!__tagout_name}"
    done
  } >"$__tagout_file"
}

# Bash also ends on an error such as ${unset:?}, but only `exit` ends the session.
exit() { __tagout_exit=$?; builtin exit "${1-$__tagout_exit}"; }
__tagout_return() { return "$__tagout_status"; }
__tagout_finish() { __tagout_status=$?; __tagout_save; __tagout_return; } 2>/dev/null

# A saved function may use extglob syntax.
shopt -s extglob
# shellcheck source=/dev/null
. "$__tagout_file"
shopt -u extglob
: >"$__tagout_file"
trap __tagout_finish EXIT
__tagout_return
