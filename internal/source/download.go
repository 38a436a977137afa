package source

import (
	"context"
	"errors"
)

// FileRef names a file on a web server.
type FileRef struct {
	URL string
	// MayBeRepo says that the URL may be a git repo's instead, for which a server has a web page or nothing.
	MayBeRepo bool
}

// Download is a file from a web server.
type Download struct {
	// Digest is the SHA-256 of Data, in hexadecimal.
	Digest string
	// Data must not be changed.
	Data []byte
}

// ErrNoFile says that a server was reached, and has no file at a URL that may be a repo's.
var ErrNoFile = errors.New("there is no file at this URL")

// Nobody is a project that no Secret can name, and that is given no Secret's credentials.
const Nobody = "(nobody)"

// Anonymously has a repo or a file asked for with none of the principal's credentials.
func Anonymously(ctx context.Context) context.Context { return WithProject(ctx, Nobody) }
