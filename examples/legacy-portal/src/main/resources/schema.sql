create table notice (id bigint auto_increment primary key, text varchar(200));
insert into notice (text) values ('Welcome');
