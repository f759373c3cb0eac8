sources += files('../../api/scan.c', '../../cpu/scan.c', 'scan.c')
