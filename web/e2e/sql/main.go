// Command sql runs one statement on a SQLite file, for browser tests that need more rows than there is time to make.
package main

import (
	"context"
	"database/sql"
	"log"
	"os"

	_ "modernc.org/sqlite"
)

func main() {
	database, err := sql.Open("sqlite", os.Args[1]+"?_pragma=busy_timeout(60000)")
	if err == nil {
		_, err = database.ExecContext(context.Background(), os.Args[2])
	}
	if err != nil {
		log.Fatal(err)
	}
}
