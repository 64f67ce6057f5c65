/* SQLite at work for as many rounds as asked: a large real code base with deep call stacks. */
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>

static int print_row(void *unused, int columns, char **values, char **names)
{
    return puts(values[0]) < 0;
}

int main(int argc, char **argv)
{
    sqlite3 *db;
    sqlite3_open(":memory:", &db);
    sqlite3_exec(db,
                 "create table t(id integer primary key, name text, score real);"
                 "create index by_name on t(name)",
                 NULL, NULL, NULL);
    for (long round = 0; round < atol(argv[1]); round++) {
        char *sql = sqlite3_mprintf(
            "with recursive n(i) as (select 1 union all select i + 1 from n where i < 40) "
            "insert into t(name, score) select printf('user-%%x', (i + %ld) * 2654435761 %% "
            "99991), "
            "i * 1.5 from n; update t set score = score * 2 where name like 'user-%lx%%';"
            "delete from t where id < (select max(id) - 400 from t);"
            "select json_group_array(n) from (select substr(name, 1, 7) n, avg(score) s from t "
            "group by 1 order by s desc limit 3)",
            round * 40, round % 16);
        if (sqlite3_exec(db, sql, print_row, NULL, NULL))
            return puts(sqlite3_errmsg(db)), 1;
        sqlite3_free(sql);
    }
    return 0;
}
