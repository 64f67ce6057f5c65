" gf on a name such as trace/100-200.txt opens it, and on an instruction's number the registers.

if exists('b:did_ftplugin')
  finish
endif
let b:did_ftplugin = 1

" A copy of the tree is no mount, but has info.txt at its top.
if !exists('b:qbdtfs_root')
  let b:qbdtfs_root = fnamemodify(findfile('info.txt', '.;'), ':p:h')
endif

let &l:path = escape(b:qbdtfs_root, ' ,\')
let &l:includeexpr = 'substitute(v:fname, ''^\d\+$'', ''registers/&.txt'', "")'
setlocal noswapfile

let b:undo_ftplugin = 'setlocal path< includeexpr< swapfile<'
