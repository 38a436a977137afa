// Package limit holds every stated limit, a file for each part of the product. The table in
// docs/limits.md is generated from these constants and their comments.
package limit
