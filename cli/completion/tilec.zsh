# For ~/.zshrc, after compinit:  eval "$(tilec completion zsh)"
_tilec() {
    local -a lines=(${(f)"$(${~words[1]} completion after -- "${(@)words[2,CURRENT]}" 2>/dev/null)"})
    lines=(${lines//$'\t'/:})
    local -a names=(${(M)lines:#*=}) others=(${lines:#*=})
    (($#lines)) && _describe tilec others -- names -S '' && return
    compset -P '*='
    _files
}
compdef _tilec tilec
