_tusker_station()
{
    local word=${COMP_WORDS[COMP_CWORD]} choices
    case ${COMP_WORDS[COMP_CWORD - 1]} in
    import) choices="nodes contacts" ;;
    export) choices="events incidents visits messages audit nodes contacts verdicts" ;;
    *tusker-station) choices="serve check password account import export report backup" ;;
    esac
    [[ $word == -* ]] && choices=$("$1" --help | grep -oE -- '--[a-z]+')
    mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _tusker_station tusker-station
