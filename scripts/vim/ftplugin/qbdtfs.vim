" gf opens the file that the word under the cursor stands for: a path such as trace/100-200.txt,
" the registers at an instruction's number, or the disassembly of a function's name.

if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

" A copy of the tree is not a mount, but it has info.txt at its top.
if !exists('b:qbdtfs_root')
  let b:qbdtfs_root = fnamemodify(findfile('info.txt', '.;'), ':p:h')
endif

if !exists('*QbdtfsTarget')
  " Vim's own word ends at characters that a function's name may have, such as : and @.
  function QbdtfsTarget(word) abort
    if a:word =~# '^\d\+$'
      return 'registers/' . a:word . '.txt'
    endif
    let name = matchstr(getline('.'), '[^ (]*\%>' . (col('.') - 1) . 'c[^ (]\+')
    let name = substitute(name, ':$', '', '')
    let name = substitute(name, '^[.-]\|[%/]', '\=printf("%%%02X", char2nr(submatch(0)))', 'g')
    return 'functions/' . name . '/disassembly.txt'
  endfunction
endif

let &l:path = escape(b:qbdtfs_root, ' ,\')
setlocal includeexpr=QbdtfsTarget(v:fname)
setlocal noswapfile

let b:undo_ftplugin = 'setlocal path< includeexpr< swapfile<'
