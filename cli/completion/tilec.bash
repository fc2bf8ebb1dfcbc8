# For ~/.bashrc:  eval "$(tilec completion bash)"
_tilec() {
    # Bash's own words are split at `=` and `:`, so the line is split again, at spaces alone.
    local line=${COMP_LINE:0:COMP_POINT} words
    read -ra words <<<"$line"
    [[ $line != *[[:space:]] ]] || words+=("")
    mapfile -t COMPREPLY < <("${1/#\~/$HOME}" completion after -- "${words[@]:1}" 2>/dev/null | cut -f1)
    [[ ${COMPREPLY[0]-} != *= ]] || compopt -o nospace
}
complete -o default -F _tilec tilec
