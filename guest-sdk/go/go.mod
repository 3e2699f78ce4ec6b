module carrel

go 1.26
