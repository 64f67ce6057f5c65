" A file is a qbdtfs view if it lies in a qbdtfs mount, whose root goes into b:qbdtfs_root.

function! s:Detect(path) abort
  if !filereadable('/proc/self/mounts')
    return
  endif
  for line in filter(readfile('/proc/self/mounts'), 'v:val =~# " fuse\\.qbdtfs "')
    let root = substitute(split(line, ' ')[1], '\\\(\o\{3}\)',
          \ '\=nr2char(str2nr(submatch(1), 8))', 'g')
    if stridx(resolve(a:path), root . '/') == 0
      let b:qbdtfs_root = root
      setlocal filetype=qbdtfs
    endif
  endfor
endfunction

autocmd BufRead *.txt call s:Detect(expand('<afile>:p'))
