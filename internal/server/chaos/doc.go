// Package chaos holds the tests that kill servers, workers, the database and the API server while operations
// run or wait in line. They run on Linux, where they can find a server's workers.
package chaos
