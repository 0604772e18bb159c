package month

// languages lists each language's months in order, with commas between them. A month has every
// spelling that glibc or Java prints for it.
var languages = map[string]string{
	"Croatian": "sij siječnja siječanj, velj veljače veljača, ožu ožujka ožujak, tra travnja travanj, " +
		"svi svibnja svibanj, lip lipnja lipanj, srp srpnja srpanj, kol kolovoz kolovoza, " +
		"ruj rujna rujan, lis listopad listopada, stu studeni studenoga, pro prosinca prosinac",
	"Czech": "led ledna leden, úno únor února, bře března březen, dub dubna duben, " +
		"kvě května květen, čvn čen června červen, čvc čec července červenec, srp srpna srpen, " +
		"zář září, říj října říjen, lis listopad listopadu, pro prosince prosinec",
	"Danish": "jan januar, feb februar, mar marts, apr april, " +
		"maj, jun juni, jul juli, aug august, " +
		"sep september, okt oktober, nov november, dec december",
	"Dutch": "jan januari, feb februari, mrt maart, apr april, " +
		"mei, jun juni, jul juli, aug augustus, " +
		"sep september, okt oktober, nov november, dec december",
	"English": "jan january, feb february, mar march, apr april, " +
		"may, jun june, jul july, aug august, " +
		"sep sept september, oct october, nov november, dec december",
	"Finnish": "tammi tammik tammikuu tammikuuta, helmi helmik helmikuu helmikuuta, maalis maalisk maaliskuu maaliskuuta, huhti huhtik huhtikuu huhtikuuta, " +
		"touko toukok toukokuu toukokuuta, kesä kesäk kesäkuu kesäkuuta, heinä heinäk heinäkuu heinäkuuta, elo elok elokuu elokuuta, " +
		"syys syysk syyskuu syyskuuta, loka lokak lokakuu lokakuuta, marras marrask marraskuu marraskuuta, joulu jouluk joulukuu joulukuuta",
	"French": "jan janv janvier, fév févr février, mar mars, avr avril, " +
		"mai, jun juin, juil juill juillet, aoû août, " +
		"sep sept septembre, oct octobre, nov novembre, déc décembre",
	"German": "jan jän januar jänner, feb feber februar, mär mrz märz, apr april, " +
		"mai, jun juni, jul juli, aug august, " +
		"sep sept september, okt oktober, nov november, dez dezember",
	"Hungarian": "jan január, febr február, márc március, ápr április, " +
		"máj május, jún június, júl július, aug augusztus, " +
		"szept szeptember, okt október, nov november, dec december",
	"Icelandic": "jan janúar, feb febrúar, mar mars, apr apríl, " +
		"maí, jún júní, júl júlí, ágú ágúst, " +
		"sep september, okt október, nóv nóvember, des desember",
	"Italian": "gen gennaio, feb febbraio, mar marzo, apr aprile, " +
		"mag maggio, giu giugno, lug luglio, ago agosto, " +
		"set settembre, ott ottobre, nov novembre, dic dicembre",
	"Norwegian": "jan januar, feb februar, mar mars, apr april, " +
		"mai, jun juni, jul juli, aug august, " +
		"sep september, okt oktober, nov november, des desember",
	"Polish": "sty styczeń stycznia, lut luty lutego, mar marca marzec, kwi kwietnia kwiecień, " +
		"maj maja, cze czerwca czerwiec, lip lipca lipiec, sie sierpnia sierpień, " +
		"wrz września wrzesień, paź październik października, lis listopad listopada, gru grudnia grudzień",
	"Portuguese": "jan janeiro, fev fevereiro, mar março, abr abril, " +
		"mai maio, jun junho, jul julho, ago agosto, " +
		"set setembro, out outubro, nov novembro, dez dezembro",
	"Romanian": "ian ianuarie, feb februarie, mar martie, apr aprilie, " +
		"mai, iun iunie, iul iulie, aug august, " +
		"sep sept septembrie, oct octombrie, nov noiembrie, dec decembrie",
	"Russian": "янв января январь, фев февр февраля февраль, мар март марта, апр апреля апрель, " +
		"мая май, июн июня июнь, июл июля июль, авг август августа, " +
		"сен сент сентября сентябрь, окт октября октябрь, ноя нояб ноября ноябрь, дек декабря декабрь",
	"Slovak": "jan január januára, feb február februára, mar marca marec, apr apríl apríla, " +
		"máj mája, jún júna, júl júla, aug august augusta, " +
		"sep septembra september, okt októbra október, nov novembra november, dec decembra december",
	"Spanish": "ene enero, feb febrero, mar marzo, abr abril, " +
		"may mayo, jun junio, jul julio, ago agosto, " +
		"sep sept septiembre, oct octubre, nov noviembre, dic diciembre",
	"Swedish": "jan januari, feb februari, mar mars, apr april, " +
		"maj, jun juni, jul juli, aug augusti, " +
		"sep september, okt oktober, nov november, dec december",
	"Turkish": "oca ocak, şub şubat, mar mart, nis nisan, " +
		"may mayıs, haz haziran, tem temmuz, ağu ağustos, " +
		"eyl eylül, eki ekim, kas kasım, ara aralık",
	"Ukrainian": "січ січня січень, лют лютий лютого, бер березня березень, кві квіт квітня квітень, " +
		"тра трав травня травень, чер черв червня червень, лип липня липень, сер серп серпня серпень, " +
		"вер вересня вересень, жов жовт жовтня жовтень, лис лист листопад листопада, гру груд грудня грудень",
}
