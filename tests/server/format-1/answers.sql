BEGIN TRANSACTION;
CREATE TABLE answers (
  id INTEGER PRIMARY KEY,
  trial INTEGER NOT NULL UNIQUE REFERENCES trials,
  response TEXT NOT NULL,  -- JSON: positions among the options, from 0, in the order of selection
  rt_ms REAL NOT NULL,
  passed INTEGER,  -- for a catch trial
  time REAL NOT NULL
);
INSERT INTO "answers" VALUES(1,1,'[1, 0]',914.0,NULL,1798562601.7731998);
INSERT INTO "answers" VALUES(2,2,'[1, 2]',773.0,NULL,1798562602.7875865);
INSERT INTO "answers" VALUES(3,3,'[1, 0]',829.0,NULL,1798562603.7965596);
INSERT INTO "answers" VALUES(4,4,'[0, 2]',708.0,0,1798562604.8128572);
INSERT INTO "answers" VALUES(5,5,'[1, 2]',717.0,NULL,1798562605.8588343);
INSERT INTO "answers" VALUES(6,6,'[2, 1]',836.0,NULL,1798562606.9300342);
INSERT INTO "answers" VALUES(7,7,'[0, 2]',864.0,NULL,1798562607.9732072);
INSERT INTO "answers" VALUES(8,8,'[1, 2]',930.0,NULL,1798562608.9787254);
INSERT INTO "answers" VALUES(9,9,'[0, 2]',990.0,0,1798562610.0109098);
CREATE TABLE failures (id INTEGER PRIMARY KEY, time REAL NOT NULL, message TEXT NOT NULL);
INSERT INTO "failures" VALUES(1,1798562606.9519229,'The chain crashed.');
CREATE TABLE people (
  id INTEGER PRIMARY KEY,
  pseudonym TEXT NOT NULL UNIQUE,
  token_hash TEXT NOT NULL UNIQUE,
  platform_id TEXT UNIQUE COLLATE NOCASE,
  platform_study TEXT NOT NULL,
  platform_session TEXT NOT NULL,
  group_name TEXT NOT NULL,
  plan TEXT NOT NULL,  -- the first letter of each trial's source, in order
  consented REAL NOT NULL,
  seen REAL NOT NULL,
  finished REAL,
  lapse REAL, lapse_low REAL, lapse_high REAL  -- by the latest refit
);
INSERT INTO "people" VALUES(1,'pe511-001','8a83665f3798727f14f92ad0e6c99fdab08ee731d6cd644c131223fd2f4fed2a','finished','posting-1','session-1','b','pddcdd',1798562600.7267942,1798562606.9300613,1798562606.9300613,NULL,NULL,NULL);
INSERT INTO "people" VALUES(2,'pe511-002','0d6ba19b62531ccb0deb8804313eca283c69560f66f1b7b8a2c1592ae8c35c6b','midway','posting-1','session-2','a','pdcrdd',1798562606.9580145,1798562610.0109313,NULL,NULL,NULL,NULL);
INSERT INTO "people" VALUES(3,'pe511-003','deb0e38ced1e41de6f92e70e80c418d2d356afaaa99e26f5939dbc7d3ef4772a','arrived','posting-1','session-3','a','pdddcd',1798562610.0209448,1798562610.02103,NULL,NULL,NULL,NULL);
CREATE TABLE pool (
  id INTEGER PRIMARY KEY AUTOINCREMENT,
  group_name TEXT NOT NULL,
  source TEXT NOT NULL,
  shown TEXT NOT NULL
);
INSERT INTO "pool" VALUES(5,'b','random','["\u00e9meu", "bee", "dog", "fox"]');
INSERT INTO "pool" VALUES(6,'b','random','["cat", "\u00e9meu", "fox", "ant"]');
INSERT INTO "pool" VALUES(7,'b','random','["fox", "ant", "dog", "cat"]');
INSERT INTO "pool" VALUES(8,'b','random','["bee", "ant", "cat", "\u00e9meu"]');
INSERT INTO "pool" VALUES(9,'b','random','["dog", "\u00e9meu", "bee", "fox"]');
INSERT INTO "pool" VALUES(10,'b','random','["cat", "bee", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(11,'b','random','["\u00e9meu", "dog", "fox", "ant"]');
INSERT INTO "pool" VALUES(12,'b','random','["dog", "fox", "bee", "cat"]');
INSERT INTO "pool" VALUES(13,'b','random','["ant", "dog", "fox", "cat"]');
INSERT INTO "pool" VALUES(14,'b','random','["bee", "\u00e9meu", "cat", "ant"]');
INSERT INTO "pool" VALUES(15,'b','random','["\u00e9meu", "bee", "fox", "dog"]');
INSERT INTO "pool" VALUES(16,'b','random','["fox", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(17,'b','random','["ant", "\u00e9meu", "cat", "fox"]');
INSERT INTO "pool" VALUES(18,'b','random','["ant", "dog", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(19,'b','random','["cat", "dog", "bee", "\u00e9meu"]');
INSERT INTO "pool" VALUES(20,'b','random','["bee", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(21,'b','random','["cat", "fox", "dog", "ant"]');
INSERT INTO "pool" VALUES(22,'b','random','["fox", "dog", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(23,'b','random','["dog", "fox", "bee", "ant"]');
INSERT INTO "pool" VALUES(24,'b','random','["\u00e9meu", "bee", "cat", "ant"]');
INSERT INTO "pool" VALUES(25,'b','random','["bee", "fox", "dog", "ant"]');
INSERT INTO "pool" VALUES(26,'b','random','["cat", "\u00e9meu", "dog", "ant"]');
INSERT INTO "pool" VALUES(27,'b','random','["fox", "cat", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(28,'b','random','["\u00e9meu", "ant", "fox", "dog"]');
INSERT INTO "pool" VALUES(29,'b','random','["ant", "bee", "cat", "fox"]');
INSERT INTO "pool" VALUES(30,'b','random','["dog", "cat", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(31,'b','random','["\u00e9meu", "ant", "bee", "dog"]');
INSERT INTO "pool" VALUES(32,'b','random','["fox", "bee", "cat", "\u00e9meu"]');
INSERT INTO "pool" VALUES(33,'b','random','["dog", "cat", "ant", "fox"]');
INSERT INTO "pool" VALUES(34,'b','random','["ant", "cat", "dog", "fox"]');
INSERT INTO "pool" VALUES(35,'b','random','["bee", "\u00e9meu", "fox", "dog"]');
INSERT INTO "pool" VALUES(36,'b','random','["cat", "ant", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(37,'b','random','["\u00e9meu", "bee", "dog", "ant"]');
INSERT INTO "pool" VALUES(38,'b','random','["ant", "cat", "fox", "\u00e9meu"]');
INSERT INTO "pool" VALUES(39,'b','random','["fox", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(40,'b','random','["dog", "ant", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(41,'b','random','["cat", "\u00e9meu", "bee", "fox"]');
INSERT INTO "pool" VALUES(42,'b','random','["ant", "cat", "fox", "dog"]');
INSERT INTO "pool" VALUES(43,'b','random','["bee", "\u00e9meu", "dog", "cat"]');
INSERT INTO "pool" VALUES(44,'b','random','["fox", "bee", "cat", "ant"]');
INSERT INTO "pool" VALUES(45,'b','random','["\u00e9meu", "fox", "dog", "ant"]');
INSERT INTO "pool" VALUES(46,'b','random','["dog", "fox", "ant", "bee"]');
INSERT INTO "pool" VALUES(47,'b','random','["cat", "\u00e9meu", "fox", "ant"]');
INSERT INTO "pool" VALUES(48,'b','random','["bee", "\u00e9meu", "dog", "cat"]');
INSERT INTO "pool" VALUES(49,'b','random','["cat", "ant", "dog", "bee"]');
INSERT INTO "pool" VALUES(50,'b','random','["ant", "fox", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(51,'b','random','["bee", "cat", "fox", "\u00e9meu"]');
INSERT INTO "pool" VALUES(52,'b','random','["dog", "bee", "fox", "ant"]');
INSERT INTO "pool" VALUES(53,'b','random','["\u00e9meu", "cat", "ant", "dog"]');
INSERT INTO "pool" VALUES(54,'b','random','["fox", "\u00e9meu", "cat", "bee"]');
INSERT INTO "pool" VALUES(55,'b','random','["bee", "\u00e9meu", "cat", "fox"]');
INSERT INTO "pool" VALUES(56,'b','random','["ant", "bee", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(57,'b','random','["cat", "fox", "dog", "ant"]');
INSERT INTO "pool" VALUES(58,'b','random','["fox", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(59,'b','random','["\u00e9meu", "bee", "cat", "ant"]');
INSERT INTO "pool" VALUES(60,'b','random','["dog", "ant", "\u00e9meu", "fox"]');
INSERT INTO "pool" VALUES(61,'b','random','["fox", "\u00e9meu", "ant", "cat"]');
INSERT INTO "pool" VALUES(62,'b','random','["ant", "bee", "cat", "dog"]');
INSERT INTO "pool" VALUES(63,'b','random','["dog", "bee", "fox", "\u00e9meu"]');
INSERT INTO "pool" VALUES(64,'b','random','["cat", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(65,'b','random','["\u00e9meu", "cat", "bee", "dog"]');
INSERT INTO "pool" VALUES(66,'b','random','["bee", "fox", "dog", "ant"]');
INSERT INTO "pool" VALUES(67,'b','random','["bee", "ant", "fox", "dog"]');
INSERT INTO "pool" VALUES(68,'b','random','["cat", "fox", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(69,'b','random','["ant", "\u00e9meu", "cat", "bee"]');
INSERT INTO "pool" VALUES(70,'b','random','["dog", "cat", "\u00e9meu", "fox"]');
INSERT INTO "pool" VALUES(71,'b','random','["cat", "bee", "ant", "dog"]');
INSERT INTO "pool" VALUES(72,'b','random','["\u00e9meu", "bee", "ant", "fox"]');
INSERT INTO "pool" VALUES(73,'b','random','["fox", "bee", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(74,'b','random','["dog", "bee", "cat", "ant"]');
INSERT INTO "pool" VALUES(75,'b','random','["fox", "ant", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(76,'b','random','["ant", "cat", "fox", "dog"]');
INSERT INTO "pool" VALUES(77,'b','random','["\u00e9meu", "bee", "dog", "fox"]');
INSERT INTO "pool" VALUES(78,'b','random','["bee", "\u00e9meu", "cat", "ant"]');
INSERT INTO "pool" VALUES(79,'b','random','["dog", "cat", "ant", "bee"]');
INSERT INTO "pool" VALUES(80,'b','random','["fox", "\u00e9meu", "ant", "dog"]');
INSERT INTO "pool" VALUES(81,'b','random','["\u00e9meu", "cat", "bee", "fox"]');
INSERT INTO "pool" VALUES(82,'b','random','["cat", "fox", "bee", "dog"]');
INSERT INTO "pool" VALUES(83,'b','random','["ant", "\u00e9meu", "bee", "cat"]');
INSERT INTO "pool" VALUES(84,'b','random','["dog", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(85,'b','random','["bee", "dog", "cat", "ant"]');
INSERT INTO "pool" VALUES(86,'b','random','["cat", "fox", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(87,'b','random','["\u00e9meu", "fox", "ant", "dog"]');
INSERT INTO "pool" VALUES(88,'b','random','["bee", "cat", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(89,'b','random','["fox", "\u00e9meu", "dog", "bee"]');
INSERT INTO "pool" VALUES(90,'b','random','["ant", "cat", "fox", "dog"]');
INSERT INTO "pool" VALUES(91,'b','random','["\u00e9meu", "bee", "dog", "ant"]');
INSERT INTO "pool" VALUES(92,'b','random','["cat", "\u00e9meu", "ant", "fox"]');
INSERT INTO "pool" VALUES(93,'b','random','["bee", "dog", "fox", "cat"]');
INSERT INTO "pool" VALUES(94,'b','random','["ant", "\u00e9meu", "bee", "cat"]');
INSERT INTO "pool" VALUES(95,'b','random','["dog", "bee", "ant", "fox"]');
INSERT INTO "pool" VALUES(96,'b','random','["fox", "cat", "\u00e9meu", "dog"]');
INSERT INTO "pool" VALUES(97,'b','random','["\u00e9meu", "bee", "fox", "ant"]');
INSERT INTO "pool" VALUES(98,'b','random','["dog", "ant", "cat", "bee"]');
INSERT INTO "pool" VALUES(99,'b','random','["cat", "fox", "\u00e9meu", "dog"]');
INSERT INTO "pool" VALUES(100,'b','random','["ant", "\u00e9meu", "bee", "dog"]');
INSERT INTO "pool" VALUES(101,'b','random','["fox", "\u00e9meu", "bee", "cat"]');
INSERT INTO "pool" VALUES(102,'b','random','["dog", "fox", "cat", "ant"]');
INSERT INTO "pool" VALUES(106,'a','designed','["ant", "cat", "bee", "fox"]');
INSERT INTO "pool" VALUES(107,'a','designed','["cat", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(108,'b','designed','["ant", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(109,'b','designed','["bee", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(110,'b','designed','["\u00e9meu", "cat", "bee", "fox"]');
INSERT INTO "pool" VALUES(111,'b','designed','["bee", "dog", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(112,'b','designed','["fox", "\u00e9meu", "ant", "bee"]');
INSERT INTO "pool" VALUES(114,'a','random','["ant", "dog", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(115,'a','random','["fox", "dog", "ant", "cat"]');
INSERT INTO "pool" VALUES(116,'a','random','["dog", "ant", "cat", "\u00e9meu"]');
INSERT INTO "pool" VALUES(117,'a','random','["\u00e9meu", "dog", "fox", "bee"]');
INSERT INTO "pool" VALUES(118,'a','random','["bee", "cat", "ant", "fox"]');
INSERT INTO "pool" VALUES(119,'a','random','["fox", "dog", "cat", "\u00e9meu"]');
INSERT INTO "pool" VALUES(120,'a','random','["ant", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(121,'a','random','["bee", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(122,'a','random','["cat", "dog", "\u00e9meu", "fox"]');
INSERT INTO "pool" VALUES(123,'a','random','["dog", "bee", "ant", "cat"]');
INSERT INTO "pool" VALUES(124,'a','random','["\u00e9meu", "ant", "bee", "fox"]');
INSERT INTO "pool" VALUES(125,'a','random','["fox", "cat", "bee", "ant"]');
INSERT INTO "pool" VALUES(126,'a','random','["dog", "cat", "fox", "\u00e9meu"]');
INSERT INTO "pool" VALUES(127,'a','random','["ant", "\u00e9meu", "bee", "dog"]');
INSERT INTO "pool" VALUES(128,'a','random','["cat", "bee", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(129,'a','random','["bee", "dog", "ant", "fox"]');
INSERT INTO "pool" VALUES(130,'a','random','["\u00e9meu", "dog", "cat", "fox"]');
INSERT INTO "pool" VALUES(131,'a','random','["\u00e9meu", "cat", "fox", "ant"]');
INSERT INTO "pool" VALUES(132,'a','random','["fox", "ant", "bee", "dog"]');
INSERT INTO "pool" VALUES(133,'a','random','["bee", "\u00e9meu", "cat", "dog"]');
INSERT INTO "pool" VALUES(134,'a','random','["dog", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(135,'a','random','["cat", "bee", "dog", "fox"]');
INSERT INTO "pool" VALUES(136,'a','random','["ant", "\u00e9meu", "bee", "cat"]');
INSERT INTO "pool" VALUES(137,'a','random','["cat", "bee", "ant", "dog"]');
INSERT INTO "pool" VALUES(138,'a','random','["fox", "cat", "bee", "\u00e9meu"]');
INSERT INTO "pool" VALUES(139,'a','random','["dog", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(140,'a','random','["bee", "\u00e9meu", "dog", "cat"]');
INSERT INTO "pool" VALUES(141,'a','random','["ant", "\u00e9meu", "cat", "fox"]');
INSERT INTO "pool" VALUES(142,'a','random','["dog", "bee", "fox", "ant"]');
INSERT INTO "pool" VALUES(143,'a','random','["\u00e9meu", "fox", "ant", "dog"]');
INSERT INTO "pool" VALUES(144,'a','random','["cat", "dog", "ant", "bee"]');
INSERT INTO "pool" VALUES(145,'a','random','["\u00e9meu", "cat", "fox", "bee"]');
INSERT INTO "pool" VALUES(146,'a','random','["fox", "cat", "bee", "\u00e9meu"]');
INSERT INTO "pool" VALUES(147,'a','random','["ant", "dog", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(148,'a','random','["bee", "ant", "dog", "fox"]');
INSERT INTO "pool" VALUES(149,'a','random','["dog", "fox", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(150,'a','random','["fox", "dog", "cat", "ant"]');
INSERT INTO "pool" VALUES(151,'a','random','["cat", "\u00e9meu", "ant", "bee"]');
INSERT INTO "pool" VALUES(152,'a','random','["ant", "\u00e9meu", "dog", "bee"]');
INSERT INTO "pool" VALUES(153,'a','random','["\u00e9meu", "dog", "fox", "cat"]');
INSERT INTO "pool" VALUES(154,'a','random','["bee", "cat", "fox", "ant"]');
INSERT INTO "pool" VALUES(155,'a','random','["ant", "fox", "cat", "bee"]');
INSERT INTO "pool" VALUES(156,'a','random','["dog", "fox", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(157,'a','random','["cat", "\u00e9meu", "bee", "dog"]');
INSERT INTO "pool" VALUES(158,'a','random','["fox", "bee", "dog", "cat"]');
INSERT INTO "pool" VALUES(159,'a','random','["\u00e9meu", "ant", "bee", "fox"]');
INSERT INTO "pool" VALUES(160,'a','random','["cat", "ant", "\u00e9meu", "dog"]');
INSERT INTO "pool" VALUES(161,'a','random','["bee", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(162,'a','random','["fox", "\u00e9meu", "cat", "dog"]');
INSERT INTO "pool" VALUES(163,'a','random','["bee", "dog", "cat", "ant"]');
INSERT INTO "pool" VALUES(164,'a','random','["dog", "\u00e9meu", "bee", "cat"]');
INSERT INTO "pool" VALUES(165,'a','random','["ant", "fox", "dog", "bee"]');
INSERT INTO "pool" VALUES(166,'a','random','["\u00e9meu", "ant", "cat", "fox"]');
INSERT INTO "pool" VALUES(167,'a','random','["dog", "\u00e9meu", "fox", "ant"]');
INSERT INTO "pool" VALUES(168,'a','random','["bee", "cat", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(169,'a','random','["ant", "bee", "fox", "cat"]');
INSERT INTO "pool" VALUES(170,'a','random','["\u00e9meu", "cat", "dog", "bee"]');
INSERT INTO "pool" VALUES(171,'a','random','["fox", "dog", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(172,'a','random','["cat", "ant", "bee", "fox"]');
INSERT INTO "pool" VALUES(173,'a','random','["bee", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(174,'a','random','["cat", "bee", "fox", "dog"]');
INSERT INTO "pool" VALUES(175,'a','random','["ant", "dog", "cat", "\u00e9meu"]');
INSERT INTO "pool" VALUES(176,'a','random','["fox", "cat", "dog", "\u00e9meu"]');
INSERT INTO "pool" VALUES(177,'a','random','["dog", "ant", "bee", "\u00e9meu"]');
INSERT INTO "pool" VALUES(178,'a','random','["fox", "bee", "cat", "ant"]');
INSERT INTO "pool" VALUES(179,'a','random','["\u00e9meu", "bee", "ant", "fox"]');
INSERT INTO "pool" VALUES(180,'a','random','["\u00e9meu", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(181,'a','random','["ant", "cat", "fox", "dog"]');
INSERT INTO "pool" VALUES(182,'a','random','["bee", "dog", "cat", "fox"]');
INSERT INTO "pool" VALUES(183,'a','random','["cat", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(184,'a','random','["dog", "bee", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(185,'a','random','["\u00e9meu", "ant", "cat", "fox"]');
INSERT INTO "pool" VALUES(186,'a','random','["bee", "ant", "\u00e9meu", "dog"]');
INSERT INTO "pool" VALUES(187,'a','random','["fox", "cat", "dog", "bee"]');
INSERT INTO "pool" VALUES(188,'a','random','["ant", "fox", "bee", "\u00e9meu"]');
INSERT INTO "pool" VALUES(189,'a','random','["dog", "cat", "\u00e9meu", "bee"]');
INSERT INTO "pool" VALUES(190,'a','random','["cat", "dog", "fox", "ant"]');
INSERT INTO "pool" VALUES(191,'a','random','["\u00e9meu", "ant", "bee", "fox"]');
INSERT INTO "pool" VALUES(192,'a','random','["dog", "cat", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(193,'a','random','["fox", "bee", "dog", "cat"]');
INSERT INTO "pool" VALUES(194,'a','random','["ant", "dog", "cat", "bee"]');
INSERT INTO "pool" VALUES(195,'a','random','["bee", "\u00e9meu", "ant", "fox"]');
INSERT INTO "pool" VALUES(196,'a','random','["cat", "\u00e9meu", "dog", "fox"]');
INSERT INTO "pool" VALUES(197,'a','random','["ant", "\u00e9meu", "cat", "dog"]');
INSERT INTO "pool" VALUES(198,'a','random','["fox", "bee", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(199,'a','random','["bee", "dog", "fox", "cat"]');
INSERT INTO "pool" VALUES(200,'a','random','["\u00e9meu", "bee", "dog", "ant"]');
INSERT INTO "pool" VALUES(201,'a','random','["cat", "ant", "fox", "bee"]');
INSERT INTO "pool" VALUES(202,'a','random','["dog", "fox", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(203,'a','random','["fox", "dog", "bee", "ant"]');
INSERT INTO "pool" VALUES(204,'a','random','["\u00e9meu", "dog", "bee", "cat"]');
INSERT INTO "pool" VALUES(205,'a','random','["cat", "fox", "ant", "\u00e9meu"]');
INSERT INTO "pool" VALUES(206,'a','random','["dog", "bee", "fox", "ant"]');
INSERT INTO "pool" VALUES(207,'a','random','["bee", "\u00e9meu", "fox", "cat"]');
INSERT INTO "pool" VALUES(208,'a','random','["ant", "dog", "\u00e9meu", "cat"]');
INSERT INTO "pool" VALUES(209,'a','random','["bee", "fox", "cat", "dog"]');
INSERT INTO "pool" VALUES(210,'a','random','["ant", "bee", "\u00e9meu", "fox"]');
INSERT INTO "pool" VALUES(211,'a','random','["cat", "dog", "\u00e9meu", "ant"]');
INSERT INTO "pool" VALUES(212,'a','random','["\u00e9meu", "cat", "fox", "dog"]');
INSERT INTO "pool" VALUES(213,'a','random','["dog", "ant", "bee", "cat"]');
INSERT INTO "pool" VALUES(214,'a','random','["fox", "bee", "ant", "\u00e9meu"]');
CREATE TABLE refits (
  id INTEGER PRIMARY KEY,
  time REAL NOT NULL,
  n_trials INTEGER NOT NULL,
  n_people INTEGER NOT NULL,
  confirming INTEGER NOT NULL,
  least_correlation REAL,  -- of any group; NULL if the fit cannot end the study
  findings TEXT NOT NULL  -- JSON
);
INSERT INTO "refits" VALUES(1,1798562606.9525397,4,1,0,0.4,'{"correlation": {"a": {"mean": 0.4, "low": 0.1, "high": 0.6}, "b": {"mean": 0.4, "low": 0.1, "high": 0.6}}, "check": null, "notes": []}');
CREATE TABLE study (mark TEXT NOT NULL, fixed TEXT NOT NULL);
INSERT INTO "study" VALUES('e511','{"trial.type": "choice", "trial.references": 3, "trial.select": 2, "trial.ranked": true, "stimuli": ["ant", "bee", "cat", "dog", "fox", "\u00e9meu"], "groups.names": ["a", "b"]}');
CREATE TABLE trials (
  id INTEGER PRIMARY KEY,
  person INTEGER NOT NULL REFERENCES people,
  number INTEGER NOT NULL,  -- its place in the person's plan, from 0
  source TEXT NOT NULL CHECK (source IN ('practice', 'catch', 'random', 'designed')),
  shown TEXT NOT NULL,
  pool_id INTEGER,  -- until it is answered, or has gone back to the pool
  UNIQUE (person, number)
);
INSERT INTO "trials" VALUES(1,1,0,'practice','["dog", "\u00e9meu", "bee", "ant"]',NULL);
INSERT INTO "trials" VALUES(2,1,1,'random','["bee", "cat", "fox", "dog"]',NULL);
INSERT INTO "trials" VALUES(3,1,2,'random','["fox", "bee", "ant", "\u00e9meu"]',NULL);
INSERT INTO "trials" VALUES(4,1,3,'catch','["cat", "\u00e9meu", "bee", "cat"]',NULL);
INSERT INTO "trials" VALUES(5,1,4,'random','["ant", "dog", "cat", "\u00e9meu"]',NULL);
INSERT INTO "trials" VALUES(6,1,5,'random','["dog", "ant", "cat", "bee"]',NULL);
INSERT INTO "trials" VALUES(7,2,0,'practice','["fox", "dog", "bee", "ant"]',NULL);
INSERT INTO "trials" VALUES(8,2,1,'designed','["bee", "dog", "ant", "fox"]',NULL);
INSERT INTO "trials" VALUES(9,2,2,'catch','["dog", "\u00e9meu", "bee", "dog"]',NULL);
INSERT INTO "trials" VALUES(10,2,3,'random','["cat", "fox", "bee", "\u00e9meu"]',113);
INSERT INTO "trials" VALUES(11,2,4,'designed','["cat", "dog", "ant", "bee"]',104);
INSERT INTO "trials" VALUES(12,3,0,'practice','["ant", "cat", "bee", "fox"]',NULL);
INSERT INTO "trials" VALUES(13,3,1,'designed','["\u00e9meu", "dog", "bee", "cat"]',105);
CREATE INDEX pool_in_order ON pool (group_name, source, id);
CREATE INDEX trials_on_loan ON trials (person) WHERE pool_id IS NOT NULL;
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('pool',214);
COMMIT;
PRAGMA user_version = 1;
