rooftile_tests(readers rooftile_validate rooftile_results ZLIB::ZLIB SQLite::SQLite3)
