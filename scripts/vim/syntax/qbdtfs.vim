" The views of a qbdtfs mount. No item spans lines, so the size of a file does not matter.

if exists('b:current_syntax')
  finish
endif

syntax sync maxlines=1

syntax match qbdtfsNumber /\<0x\x\+\>/
syntax match qbdtfsUnknown /[= ]\zs??\?\ze\%([ ,)]\|$\)/
syntax match qbdtfsKey /^[a-z][a-z0-9_]*\ze[: ]/
syntax match qbdtfsFunction /^[^ ]\+\ze:$/
syntax match qbdtfsFunction /\<\h[[:alnum:]_.@%]*\ze(/
syntax match qbdtfsRegister /\<\l[a-z0-9]*\ze=/
syntax match qbdtfsRead /\<R\d\+@/
syntax match qbdtfsWrite /\<W\d\+@/
syntax match qbdtfsArrow / \zs\%(=>\|;\)\ze /
syntax match qbdtfsNote / \zs# .*/ contains=qbdtfsString
syntax match qbdtfsString /"\%([^"\\]\|\\.\)*"/
syntax match qbdtfsString / \zs|.*|/
syntax match qbdtfsLink /\<\%(threads\/\d\+\/\)\?trace\/\d\+-\d\+\.txt\>/

" The columns that open a log's line: number, code address, mnemonic.
syntax match qbdtfsIndex /^\d\+\%(-\d\+\)\?\>/ nextgroup=qbdtfsAddress skipwhite
syntax match qbdtfsAddress /0x\x\+\>/ contained nextgroup=qbdtfsMnemonic skipwhite
syntax match qbdtfsMnemonic /[a-z.][a-z0-9.]*\ze\%( \|$\)/ contained

highlight default link qbdtfsIndex LineNr
highlight default link qbdtfsAddress PreProc
highlight default link qbdtfsMnemonic Statement
highlight default link qbdtfsNumber Number
highlight default link qbdtfsUnknown WarningMsg
highlight default link qbdtfsKey Identifier
highlight default link qbdtfsRegister Identifier
highlight default link qbdtfsFunction Function
highlight default link qbdtfsRead Type
highlight default link qbdtfsWrite Special
highlight default link qbdtfsArrow Operator
highlight default link qbdtfsNote Comment
highlight default link qbdtfsString String
highlight default link qbdtfsLink Underlined

let b:current_syntax = 'qbdtfs'
