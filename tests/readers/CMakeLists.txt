rooftile_tests(readers rooftile_validate ZLIB::ZLIB SQLite::SQLite3)
