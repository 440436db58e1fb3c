"""Completion scripts, made from the parser's table. They never start ccsync, so a tab costs nothing."""

from __future__ import annotations

import shlex
from collections.abc import Iterator
from typing import NamedTuple

from ccsync.commands import table, terminal
from ccsync.commands.table import Argument, Command, Options, command
from ccsync.support.text import Text, printable


class _Place(NamedTuple):
    """What can follow the commands typed so far."""

    path: str
    """Such as `ccsync chat send`."""
    words: dict[str, str]
    """Subcommands or the first argument's choices, with their help."""
    options: dict[str, str]
    values: dict[str, list[str]]
    """The options that take a value, with its choices."""


def _places(path: str, above: Command) -> Iterator[_Place]:
    below = {name: each for name, each in above.subcommands.items() if each.group}
    place = _Place(path, {name: each.help for name, each in below.items()}, {"--help": ""}, {})
    for name, help, details in above.arguments:
        choices = list(details.get("choices", ()))
        if not name.startswith("-"):
            place.words.update(dict.fromkeys(choices, ""))
            continue
        place.options[name] = help
        if details.get("action") != "store_true":
            place.values[name] = choices
    yield place
    for name, each in below.items():
        yield from _places(f"{path} {name}", each)


def _states(places: list[_Place]) -> Iterator[tuple[str, dict[str, str]]]:
    """What to offer, by the commands typed and then: `-` for an option, an option for its value, or nothing."""
    for place in places:
        yield f"{place.path}:", place.words
        yield f"{place.path}:-", place.options
        for option, choices in place.values.items():
            yield f"{place.path}:{option}", dict.fromkeys(choices, "")


# Each script walks the typed words in the same way. A word that names a state leads there, an option's value is
# passed over, and any other word ends the offer of words. With nothing to offer, the shell completes files.
_BASH = """\
_ccsync_offer() {
    case $1 in
@STATES@
    *) return 1 ;;
    esac
}
_ccsync() {
    local at=ccsync state='' taken='' offer word current=${COMP_WORDS[COMP_CWORD]}
    for word in "${COMP_WORDS[@]:1:COMP_CWORD-1}"; do
        if [[ -n $state ]]; then [[ $word == = ]] || state=''
        elif [[ $word == -?* ]]; then _ccsync_offer "$at:$word" && state=$word
        elif [[ -z $taken ]] && _ccsync_offer "$at $word:"; then at="$at $word"
        else taken=1
        fi
    done
    [[ -z $state && $current == -* ]] && state=-
    COMPREPLY=()
    [[ -n $state || -z $taken ]] && _ccsync_offer "$at:$state" || return 0
    for word in "${offer[@]}"; do
        [[ $word != "$current"* ]] || COMPREPLY+=("$word")
    done
}
complete -o default -F _ccsync ccsync
"""
_ZSH = """\
#compdef ccsync
_ccsync_offer() {
    case $1 in
@STATES@
    *) return 1 ;;
    esac
}
_ccsync() {
    local at=ccsync state='' taken='' word
    local -a offer
    for word in "${(@)words[2,CURRENT-1]}"; do
        if [[ -n $state ]]; then state=''
        elif [[ $word == -?* ]]; then _ccsync_offer "${at}:$word" && state=$word
        elif [[ -z $taken ]] && _ccsync_offer "$at ${word}:"; then at="$at $word"
        else taken=1
        fi
    done
    [[ -z $state && $PREFIX == -* ]] && state=-
    [[ -n $state || -z $taken ]] && _ccsync_offer "${at}:$state" && _describe ccsync offer || _files
}
if [[ $funcstack[1] == _ccsync ]]; then _ccsync "$@"; else compdef _ccsync ccsync; fi
"""
_FISH = """\
function __ccsync_offer
    switch $argv[1]
@STATES@
        case '*'
            return 1
    end
    return 0
end
function __ccsync
    set -l at ccsync
    set -l state ''
    set -l taken ''
    set -l typed (commandline -opc)
    set -l current (commandline -ct)
    set -e typed[1]
    for word in $typed
        if test -n "$state"
            set state ''
        else if string match -qr -- '^-.' $word
            __ccsync_offer "$at:$word" >/dev/null; and set state $word
        else if test -z "$taken"; and __ccsync_offer "$at $word:" >/dev/null
            set at "$at $word"
        else
            set taken 1
        end
    end
    test -z "$state"; and string match -q -- '-*' "$current"; and set state -
    test -n "$state"; or test -z "$taken"; or return 1
    __ccsync_offer "$at:$state" | string match -r '.+'
end
complete -c ccsync -f -n '__ccsync >/dev/null' -a '(__ccsync)'
"""
_POWERSHELL = """\
Register-ArgumentCompleter -Native -CommandName ccsync, ccsync.cmd, ccsync.exe -ScriptBlock {
    param($current, $line, $cursor)
    $offers = @{
@STATES@
    }
    $at = 'ccsync'; $state = ''; $taken = $false
    foreach ($element in $line.CommandElements | Select-Object -Skip 1) {
        if ($element.Extent.EndOffset -ge $cursor) { break }
        $word = $element.Extent.Text
        if ($state) { $state = '' }
        elseif ($word -like '-?*') { if ($offers.ContainsKey("${at}:$word")) { $state = $word } }
        elseif (-not $taken -and $offers.ContainsKey("$at ${word}:")) { $at = "$at $word" }
        else { $taken = $true }
    }
    if (-not $state -and $current -like '-*') { $state = '-' }
    if ($state -or -not $taken) {
        $offers["${at}:$state"] | Where-Object { $_.StartsWith($current) } | ForEach-Object {
            [System.Management.Automation.CompletionResult]::new($_, $_, 'ParameterValue', $_)
        }
    }
}
"""


def _described(offer: dict[str, str], separator: str) -> list[str]:
    return [word + separator + printable(help) if help else word for word, help in offer.items()]


def _bash(state: str, offer: dict[str, str]) -> str:
    return f"    '{state}') offer=({shlex.join(offer)}) ;;"


def _zsh(state: str, offer: dict[str, str]) -> str:
    return f"    '{state}') offer=({shlex.join(_described(offer, ':'))}) ;;"


def _fish(state: str, offer: dict[str, str]) -> str:
    lines = (line.replace("\\", "\\\\").replace("'", "\\'") for line in _described(offer, "\t"))
    return f"        case '{state}'\n            printf '%s\\n' " + " ".join(f"'{line}'" for line in lines)


def _powershell(state: str, offer: dict[str, str]) -> str:
    return f"        '{state}' = @(" + ", ".join(f"'{word}'" for word in offer) + ")"


_SHELLS = {
    "bash": (_BASH, _bash),
    "zsh": (_ZSH, _zsh),
    "fish": (_FISH, _fish),
    "powershell": (_POWERSHELL, _powershell),
}


@command(
    "completion",
    Text("print a script that completes commands in your shell"),
    Argument("shell", Text("which"), {"choices": ["bash", "zsh", "fish", "powershell"]}),
    examples=["completion fish > ~/.config/fish/completions/ccsync.fish"],
)
def completion(options: Options) -> int:
    places = list(_places("ccsync", Command(None, Text("ccsync"), (), table.commands(), None, ())))
    places[0].options["--version"] = ""
    template, entry = _SHELLS[options.shell]
    terminal.show_script(template.replace("@STATES@", "\n".join(entry(*state) for state in _states(places))))
    return 0
