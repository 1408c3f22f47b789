// Package isolation holds only tests: hostile charts and requests, sent to a server that the test starts.
// Every file and address that they aim at is the test's own.
package isolation
